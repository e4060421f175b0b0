"""How clusters enter and leave the fleet: `join`, `register` and `unjoin`."""
