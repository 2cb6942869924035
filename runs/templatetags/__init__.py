"""How templates show states, times and lists."""
