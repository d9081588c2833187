"""The labels that the scikit-learn estimators take."""

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from advgame.errors import InputError


def two_classes(y: np.ndarray) -> np.ndarray:
    """Return the two classes of `y` in order, or say why there are not two."""
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) == 1:
        raise InputError("y holds only one class, and a classifier needs two")
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported. y has {len(classes)} classes")
    return classes
