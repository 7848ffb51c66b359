"""What a data set holds beyond boxes and names: proposal sets, landmark schemes and attributes."""
