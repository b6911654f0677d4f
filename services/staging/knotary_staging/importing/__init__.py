"""The import step: types the cells that readers give, and applies them to an entity's staged rows."""
