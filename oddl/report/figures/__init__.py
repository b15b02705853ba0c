"""The views that make figures. Each draws an ExperimentResults on a Canvas."""
