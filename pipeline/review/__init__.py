"""Labels from people, and how well the judges agree with them."""
