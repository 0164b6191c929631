"""What simulations return, and how it is shown and stored."""
