"""What can be measured on a GPU, and what can be estimated without one."""
