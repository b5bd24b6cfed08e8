"""File to pixels: one pipeline for the screen, the models and export."""
