"""The cluster plugins that ship with us. Each is known by the name of its class."""
