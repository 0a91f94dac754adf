"""What every floor above needs. It knows neither TensorFlow nor our C++."""
