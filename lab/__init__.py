"""Where a bias comes from and what moves it: activation steering, the weight audit and the corpus audit."""
