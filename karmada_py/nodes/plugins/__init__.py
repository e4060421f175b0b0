"""The node plugins that ship with us, under Volcano's names. `extension` states the contract."""
