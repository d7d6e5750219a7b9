"""Problems as environments: maps, models and Gymnasium."""
