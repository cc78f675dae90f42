"""Models as other toolkits read them."""
