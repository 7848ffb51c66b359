"""What imports, exports and handing over share: the photos chosen, their names and their frames."""
