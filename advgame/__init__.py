"""Train classifiers against an adversary who adapts, and certify the equilibrium.

Names are imported when first used, so that scoring a saved filter never loads torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
