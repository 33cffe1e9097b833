"""What users do with written answers: search them, code them blind, or have a model code them."""
