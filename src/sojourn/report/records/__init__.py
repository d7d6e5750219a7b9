"""The pages of `fit` and `replacement`, written for whoever has to take the decision."""
