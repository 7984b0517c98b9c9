/* Scripts that complete commands, flags and their choices in a shell. */
#include <string.h>

#include "arguments/flags.h"
#include "arguments/help.h"
#include "base/console.h"

static int first_word_length(const command *listed) {
  return (int)strcspn(listed->name, " ");
}

/* NULL unless it is one of a family. */
static const char *second_word(const command *listed) {
  const char *space = strchr(listed->name, ' ');
  return space ? space + 1 : NULL;
}

static void print_words(const char *with_commas) {
  for (; *with_commas; with_commas++) say("%c", *with_commas == ',' ? ' ' : *with_commas);
}

/* Whatever has no words of its own falls back on file names. */
static void print_bash(const command *const *commands) {
  say("_orlop() {\n"
      "  local word=${COMP_WORDS[COMP_CWORD]} words=\n"
      "  case \"$COMP_CWORD ${COMP_WORDS[*]:1:2} \" in\n"
      "    '1 '*) words='--help --version");
  for (size_t i = 0; commands[i]; i++) {
    int length = first_word_length(commands[i]);
    bool repeats = i && second_word(commands[i]) && second_word(commands[i - 1]);
    if (!repeats) say(" %.*s", length, commands[i]->name);
  }
  say("' ;;\n    '2 new '*) words='mlp cnn' ;;\n    '2 completion '*) words='bash zsh fish' ;;\n"
      "    '2 lora '*) words='");
  for (size_t i = 0; commands[i]; i++) {
    if (second_word(commands[i])) say("%s ", second_word(commands[i]));
  }
  say("' ;;\n");
  for (; *commands; commands++) {
    say("    *' %s '*) [[ $word == -* ]] && words='--help", (*commands)->name);
    for (const flag *f = flags; f->name; f++) {
      if (f->commands & (*commands)->id) say(" %s", f->name);
    }
    say("' ;;\n");
  }
  say("  esac\n  case ${COMP_WORDS[COMP_CWORD-1]} in\n");
  for (const flag *f = flags; f->name; f++) {
    if (!f->choices) continue;
    say("    %s) words='", f->name);
    print_words(f->choices);
    say("' ;;\n");
  }
  say("  esac\n  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
      "complete -o default -F _orlop orlop\n");
}

/* For text between single quotes, which in zsh also lies in brackets. */
static void print_quoted(const char *text, bool is_zsh) {
  for (; *text; text++) {
    if (is_zsh && strchr("[]:", *text)) say("\\");
    say(*text == '\'' ? "'\\''" : "%c", *text);
  }
}

static bool takes_value(const flag *f) {
  return f->kind != SWITCH && f->kind != OPTIONAL_TEXT;
}

static void print_zsh_flag(const flag *f, const char *name) {
  say(" \\\n      '*%s[", name);
  print_quoted(f->help, /*is_zsh=*/true);
  say("]%s", !takes_value(f) ? "" : f->choices ? ":value:(" : ":value:_files");
  if (f->choices) print_words(f->choices);
  say("%s'", f->choices ? ")" : "");
}

static void print_zsh(const command *const *commands) {
  say("#compdef orlop\ncase \"$CURRENT $words[2,3] \" in\n  '2 '*) compadd");
  for (size_t i = 0; commands[i]; i++)
    say(" %.*s", first_word_length(commands[i]), commands[i]->name);
  say(" ;;\n  '3 new '*) compadd mlp cnn ;;\n  '3 completion '*) compadd bash zsh fish ;;\n"
      "  '3 lora '*) compadd");
  for (size_t i = 0; commands[i]; i++) {
    if (second_word(commands[i])) say(" %s", second_word(commands[i]));
  }
  say(" ;;\n");
  for (; *commands; commands++) {
    say("  *' %s '*)\n    _arguments '*:file:_files'", (*commands)->name);
    for (const flag *f = flags; f->name; f++) {
      if (!(f->commands & (*commands)->id)) continue;
      print_zsh_flag(f, f->name);
      if (f->short_name) print_zsh_flag(f, f->short_name);
    }
    say(" ;;\n");
  }
  say("esac\n");
}

static void print_fish_command(const command *listed) {
  const char *last_word = second_word(listed) ? second_word(listed) : listed->name;
  say("complete -c orlop -f -n __fish_use_subcommand -a %.*s\n", first_word_length(listed),
      listed->name);
  if (second_word(listed)) {
    say("complete -c orlop -n '__fish_seen_subcommand_from lora' -a %s\n", last_word);
  }
  for (const flag *f = flags; f->name; f++) {
    if (!(f->commands & listed->id)) continue;
    say("complete -c orlop -n '__fish_seen_subcommand_from %s' -l %s", last_word, f->name + 2);
    if (f->short_name) say(" -s %s", f->short_name + 1);
    if (f->choices) {
      say(" -x -a '");
      print_words(f->choices);
      say("'");
    }
    say("%s -d '", takes_value(f) ? " -r" : "");
    print_quoted(f->help, /*is_zsh=*/false);
    say("'\n");
  }
}

bool print_completion(const command *const *commands, const char *shell) {
  if (strcmp(shell, "bash") == 0) {
    print_bash(commands);
  } else if (strcmp(shell, "zsh") == 0) {
    print_zsh(commands);
  } else if (strcmp(shell, "fish") == 0) {
    for (; *commands; commands++) print_fish_command(*commands);
    say("complete -c orlop -n '__fish_seen_subcommand_from new' -a 'mlp cnn'\n"
        "complete -c orlop -f -n '__fish_seen_subcommand_from completion' -a 'bash zsh fish'\n");
  } else {
    return false;
  }
  return true;
}
