"""Which features change each other's effects?"""
