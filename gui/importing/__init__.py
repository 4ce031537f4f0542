"""The preview in which an opened, dropped or pasted table is made ready to fit."""
