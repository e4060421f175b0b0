"""What runs against the hub: its controllers, and the commands that register and inspect members."""
