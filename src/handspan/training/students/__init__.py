"""Knowledge distillation: a faster landmark network, taught by the shipped lite one."""
