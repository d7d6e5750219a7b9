"""The first paper's method: TD(λ) learning of performance potentials, and an actor network."""
