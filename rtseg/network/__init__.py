"""A model's folder and the layout of its heads. The torch modules are imported only on demand."""
