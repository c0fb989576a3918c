"""What can touch, as the rows that the step reads: shapes, objects, and the pairs that are left out."""
