"""The MLflow store and model registry: packaging, versions, promotion and serving."""
