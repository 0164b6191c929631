"""The theorems of Wang, Audibert and Munos (2008) as numbers."""
