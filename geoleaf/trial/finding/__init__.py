"""What `geoleaf init` finds in a folder, and the trial file that it drafts from that."""
