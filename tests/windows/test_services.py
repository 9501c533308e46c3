"""A server, its config file and its client."""

SERVER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with listener.accept()[0] as client:
        client.sendall(open("server.conf", "rb").read())
"""


def test_a_service_gets_its_template_and_is_stopped(study, temporary):
    project = study(
        """
        import socket
        reply = socket.create_connection(("127.0.0.1", int(sys.argv[2]))).recv(99)
        assert (reply.split(), input(), os.path.exists("made")) == ([b"%d" % k], "query", True)
        """,
        values=(2, 1),
        command="""
        flags = ["{k}", "{port}"]
        stdin = "query.txt"
        templates = { "server.conf" = "server.conf.in" }
        setup = ["./prepare"]
        service.start = ["{python}", "server.py", "{port}"]
        """,
    )
    project.write("server.py", SERVER)
    project.write("server.conf.in", "{k}\n")
    project.write("query.txt", "query\n")
    project.write("prepare.bat", "@echo x> made\n")
    result = project.json("run", "study.toml", "--no-confirm")
    assert (result["best"]["config"], result["counts"]) == ({"k": 1}, {"ok": 2})
    assert project.processes() == []
    assert list(temporary.iterdir()) == []
