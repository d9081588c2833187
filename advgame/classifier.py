"""What the scikit-learn estimators share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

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


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of two classes. A subclass defines `decision_function`."""

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each row."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags


class LinearClassifier(BinaryClassifier):
    """A classifier whose `fit` sets `coef_` and `intercept_`."""

    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores, which are above 0 for `classes_[1]`."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        return X @ self.coef_[0] + self.intercept_[0]
