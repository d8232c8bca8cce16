import time

import libtmux

server = libtmux.Server()
print(server.is_alive(), server.has_session("work"))
session = server.new_session(
    "work", window_name="first", window_command="cat", x=120, y=40
)
window = session.new_window("second", window_shell="cat", attach=True)
pane = window.split(
    shell='read line; echo "got $line $WHO"; cat', environment={"WHO": "there"}
)
print(
    session.name,
    session.active_window.name,
    [(w.index, w.name) for w in session.windows],
)
print([(p.pane_id, p.index, p.width, p.height, p.at_bottom) for p in window.panes])

pane.send_keys("hello")
while "got hello there" not in pane.capture_pane():
    time.sleep(0.05)
print(pane.capture_pane(), pane.display_message("#{pane_index}", get_text=True))

pane.select()
pane.resize(height=10)
print(window.active_pane == pane, pane.height)
window.rename_window("renamed").select_layout("even-horizontal")
session.rename_session("play")
window.set_option("@mark", "yes")
print(
    window.show_option("@mark"),
    server.sessions.get(session_name="play").windows[1].name,
)

pane.kill()
print(len(server.panes))
window.kill()
print([w.name for w in server.windows])
session.kill()
print(server.has_session("play"))
