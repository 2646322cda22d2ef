"""The main job as a run: its stages, their record in MLflow, and the ways to start them."""
