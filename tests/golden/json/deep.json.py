"""Arguments that nest too deeply, then a long run of objects that never close, then an event."""

deep = '{"a":' * 1000 + "1" + "}" * 1000
print('[{"ph":"i","name":"deep","ts":1,"args":{"kept":1,"lost":' + deep + "}},")
print('{"a":' * 100_000)
print('{"ph":"i","name":"after","ts":2}]')
