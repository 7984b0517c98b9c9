# Sourced by the scripts that make packages which carry the system's libraries.

# Prints the name and the path of each library that a binary needs beyond the C library.
libraries_of() {
  needed=$(ldd "$1") || return
  echo "$needed" | sed -n 's/ (0x.*//; s/ => / /p' | while read -r name path; do
    case $name in
      libc.* | libm.so.* | libdl.so.* | libpthread.so.* | librt.so.* | *ld-*) continue ;;
    esac
    [ -f "$path" ] || { echo "error: $1 needs $name, which was not found" >&2; exit 1; }
    echo "$name $path"
  done
}

# The system's package knows a file by one of several paths, so this asks by its name.
license_of() {
  if package=$(dpkg-query --search "*/$(basename "$(readlink -f "$1")")" 2>/dev/null); then
    cat "/usr/share/doc/${package%%:*}/copyright"
  else
    texts=$(rpm --query --licensefiles --file "$1" 2>/dev/null) && [ -n "$texts" ] && cat $texts
  fi
}

# copy_licenses BINARY FOLDER: writes NAME.txt for each of those libraries.
copy_licenses() {
  libraries=$(libraries_of "$1") || return
  mkdir -p "$2"
  echo "$libraries" | while read -r name path; do
    if [ -n "$name" ] && ! license_of "$path" >"$2/$name.txt"; then
      rm "$2/$name.txt"
      echo "warning: no licence was found for $name; add it before you publish the package" >&2
    fi
  done
}
