"""The chapter's methods: their arithmetic, each written once against the engine."""
