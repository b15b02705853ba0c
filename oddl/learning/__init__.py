"""What a method is, and the parts that it builds with."""
