"""What every other package uses: errors, labels, the criterion, kernels and files."""
