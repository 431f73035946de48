"""Looking at the machine."""

from cmdmemory.risk.usage import ANY, ANY_FLAG, NAMES, Usage

USAGES = [
    Usage(
        "uname, whoami, id, groups, nproc, uptime, free, df",
        ANY_FLAG,
        ANY,
        shows_content=False,
        any_arguments=True,
    ),
    Usage("sw_vers, lsb_release, vm_stat, locale, tty, users, getconf, cal", ANY_FLAG, r"[\w ]*"),
    Usage("arch, lscpu, lsmem, lsusb, lspci, lsmod, who, w, mount, hostnamectl, timedatectl, ifconfig"),
    Usage("lsblk, findmnt", "-a -f -l -p -J -o= --output="),
    Usage("hostname", "-f -s -i -I -d --fqdn --short"),
    Usage("date", "-u -R -I -Iseconds -d= --utc --iso-8601 --rfc-3339= --rfc-email --date=", r"(?:\+.*)?"),
    # The BSD-style `e` and macOS's `-E` add each process's environment.
    Usage(
        "ps", "-e -f -A -a -x -l -w -H -u= -p= -C= -o=(?!.*env).* --sort= --forest --no-headers", "[auxwf]*"
    ),
    Usage("pgrep, pidof", "-f -l -a -x -n -c -u=", ANY),
    Usage("top", "-b -n= -l= -o=", needs="-b -l"),
    Usage("vmstat, iostat", "-s -x -h", r"[\d ]*"),
    Usage("lsof", "-i -n -P -t -iTCP -iUDP -p= -s= -i=.* -ti=.*", r"(?:(?i:tcp|udp)?:\d+)?"),
    Usage("ss, netstat", "-t -u -l -n -p -a -r -s -x -4 -6"),
    Usage("ip a, ip addr, ip address, ip addr show, ip route, ip route show, ip link, ip link show"),
    Usage("ulimit", "-a -n -u -s"),
    Usage("nvidia-smi", "-L -q --query-gpu= --format="),
    Usage("sysctl", "-n", r"(?:hw|machdep\.cpu|vm)\.[\w.]+"),
    Usage(
        """systemctl status, systemctl is-active, systemctl is-enabled, systemctl is-failed, systemctl
        list-units, systemctl list-timers, systemctl list-unit-files""",
        "-l --user --no-pager --all --failed --type= --state=",
        NAMES,
    ),
    Usage("printenv", operands="PATH|HOME|SHELL|USER|LANG|PWD|TERM|VIRTUAL_ENV|JAVA_HOME|GOPATH|NODE_ENV"),
    Usage("getent passwd, getent group", operands=r"[\w.-]+"),
    Usage("xcode-select -p, xcrun --show-sdk-path, diskutil list, launchctl list, adb devices, ollama list"),
    Usage("tmux ls, tmux list-sessions, pg_isready"),
]
