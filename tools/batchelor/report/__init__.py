"""The command that turns run directories into a page of figures. Nothing here is public."""
