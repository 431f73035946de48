"""Allow rules: counting towards them, writing them and taking them back."""
