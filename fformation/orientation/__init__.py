"""Which way heads and bodies face: features, and the solver that adapts regressors on them."""
