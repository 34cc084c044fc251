"""Loaders, recipes, metrics and the Trainer set-up."""
