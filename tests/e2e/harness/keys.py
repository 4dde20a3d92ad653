"""What an operator does at the console, in the fewest words."""

import re

from .waiting import wait_until

DIALOG = r"Esc Cancel"
ASKS_NAME = r"Type (\S+) to confirm"


def confirm(console, title):
    """Answers the dialog of that title with y or the name. A gate that blinks only costs another try."""
    __tracebackhide__ = True
    heading = rf"[│|] {re.escape(title)} +[│|]"
    screen = console.watch(
        lambda screen: re.search(heading, screen, re.MULTILINE) and DIALOG in screen and screen, 60, title
    )
    if name := re.search(ASKS_NAME, screen):
        console.type(name[1])
        console.wait_for(f"to confirm: {name[1]}")

    def closed():
        if not re.search(heading, console.screen(), re.MULTILINE):
            return True
        console.press("Enter" if name else "y")
        console.wait_for_no(heading, timeout=3)
        return True

    wait_until(closed, what=f"{title} to be confirmed")


def step(console, title):
    """Waits until the runbook's next step is that one, and takes it."""
    __tracebackhide__ = True
    console.wait_for(rf"every gate allows {re.escape(title)}\b", timeout=120)
    console.press("s")
    confirm(console, title)


def insist(console, key, shows):
    """For a key that follows other input with no sign between, and so may count as part of a paste."""
    __tracebackhide__ = True

    def pressed():
        console.press(key)
        return console.wait_for(shows, timeout=5)

    wait_until(pressed, what=f"{key} to show /{shows}/")


def verb(console, line):
    """Enters a line at the palette."""
    console.press(":")
    console.wait_for_no(r"q quit")
    console.type(line)
    console.wait_for(f":{re.escape(line)}")
    console.press("Enter")


def page(console, name):
    verb(console, name)
    console.wait_for(rf"[╭+] {'event log' if name == 'log' else 'steps' if name == 'board' else name} ")


def unwrapped(screen):
    return " ".join(re.sub(r"[│|]", " ", screen).split())


def explains(console, advice, *details):
    """After a stop the banner says what to do, and Enter opens the details."""
    __tracebackhide__ = True
    console.watch(lambda screen: f"What to do: {advice}" in unwrapped(screen), 30, advice)
    insist(console, "Enter", "What is in the way now")
    for detail in details:

        def found(detail=detail):
            if not re.search(detail, unwrapped(screen := console.screen())):
                console.press("j" if re.search(r"↓\d+ more", screen) else "g")
                return False
            return True

        wait_until(found, what=f"the page of causes to show /{detail}/")
    console.press("Escape")
    console.wait_for_no("╭ why")


def way_back(console):
    """The rollback plan as the banner shows it, unwrapped."""
    text = console.wait_for(r"B rolls back: ((?:.*\n)+?)(?=^. !|^[╰+])")[1]
    return unwrapped(text)
