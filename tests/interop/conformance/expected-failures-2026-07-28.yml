# Empty, yet worth passing: only with a baseline does the suite count a warning as a failure.
server: []
