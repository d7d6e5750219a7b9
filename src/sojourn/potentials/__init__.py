"""TD(λ) learning of performance potentials, and the actor network."""
