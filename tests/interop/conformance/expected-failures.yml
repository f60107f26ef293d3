# Only with a baseline does the suite count a warning as a failure.
server: []
client: []
