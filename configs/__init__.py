"""One file a system. `setups/` holds the data, the model's size and the schedule."""
