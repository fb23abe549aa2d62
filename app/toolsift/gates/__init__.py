"""Gates for CI, on the size of the menu, its lint and the rates of mistakes."""
