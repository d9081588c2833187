"""A sum of trees, and the attacks on it. Nothing here needs torch or scikit-learn."""
