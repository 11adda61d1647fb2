#include "cli/command_line.h"

// The library is slow to compile, so no other file includes it.
#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/setting_table.h"
#include "base/version.h"
#include "cli/settings_page.h"
#include "cli/streams.h"

namespace freshet::cli {
namespace {

constexpr const char* kServeFooter = R"(Example:
  freshet serve --data-dir data --memory-limit 1GB
  mysql -h 127.0.0.1 -P 9030 -u root)";

constexpr const char* kSqlFooter =
    R"(Without -e or -f, statements come from standard input; on a terminal, that is a
shell. Rows go to a terminal as tables, and elsewhere as tab-separated text.

Examples:
  freshet sql --data-dir data -e 'SHOW DATABASES'
  freshet sql --host 127.0.0.1 --database shop)";

using Flags = std::map<std::string, std::string>;

CLI::Option* AddText(CLI::App& command, const std::string& names, const char* placeholder,
                     const char* help, const std::function<void(const std::string&)>& store) {
  return command.add_option_function<std::string>(names, store, help)->type_name(placeholder);
}

std::string FlagHelp(const Setting& setting) {
  std::string help = setting.Description();
  if (!setting.choices.empty()) help += Format(" One of {}.", setting.choices);
  const std::string_view usual =
      setting.default_value.empty() ? setting.default_note : setting.default_value;
  if (!usual.empty() && setting.has_effect()) help += Format(" Default: {}.", usual);
  std::erase(help, '`');
  return help;
}

// A flag for a list may be repeated.
void AddSettingFlag(CLI::App& command, const Setting& setting, Flags& flags) {
  std::string names = "--" + setting.Flag();
  for (const std::string& key : setting.Keys()) {
    if (key != setting.Flag() && !key.contains('_')) names += ",--" + key;
  }
  CLI::Option* option =
      AddText(command, names, std::string(setting.Placeholder()).c_str(), FlagHelp(setting).c_str(),
              [&flags, &setting](const std::string& text) { flags[setting.Flag()] = text; });
  if (setting.is_list()) option->delimiter(';')->multi_option_policy(CLI::MultiOptionPolicy::Join);
  if (setting.is_variable()) option->group("The global values of variables");
}

void AddLoginFlags(CLI::App& sql, Flags& flags) {
  const auto add = [&](const std::string& name, const char* placeholder, const char* help) {
    AddText(sql, "--" + name, placeholder, help, [&flags, name](const std::string& text) {
      flags[name] = text;
    })->group("To use a running server instead of a data directory");
  };
  add("host", "HOST", "Its address. Default: 127.0.0.1.");
  add("port", "PORT", "Its port for MySQL clients. Default: 9030.");
  add("user", "NAME", "Default: root.");
  add("password", "TEXT", "Default: $FRESHET_PASSWORD, which other users cannot see.");
  add("ssl-mode", "MODE", "DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.");
  add("ssl-ca", "FILE", "The authorities to trust, in PEM.");
}

void RefuseWithLogin(const std::string& flag, const Flags& login_flags) {
  Fail(ErrorKind::kInvalid,
       "--{} is for a running server and --{} for working without one. Give only one of them.",
       login_flags.begin()->first, flag);
}

}  // namespace

CommandLine ParseCommandLine(int argc, const char* const* argv) {
  CLI::App app("Freshet keeps SQL materialized views fresh over Apache Iceberg tables.", "freshet");
  app.set_version_flag("--version", Format("freshet {}", Version()), "Print the version and exit");
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  CLI::App* serve = app.add_subcommand("serve", "Run the server")->footer(kServeFooter);
  CLI::App* sql =
      app.add_subcommand("sql", "Run statements, here or on a server")->footer(kSqlFooter);
  CLI::App* settings = app.add_subcommand("settings", "List every setting, in Markdown");
  CLI::App* unit = app.add_subcommand("unit", "Work for a server. Its Ray tasks start this");

  Flags flags, login_flags;
  std::vector<std::string> config_files;
  for (CLI::App* command : {serve, sql}) {
    command
        ->add_option("--config", config_files,
                     "A file of 'name = value' lines for these options, or StarRocks' cn.conf or "
                     "be.conf. Flags win over it, and so does a later file.")
        ->type_name("FILE")
        ->allow_extra_args(false);
    for (const Setting* setting : OperatorSettings()) {
      if (setting->scope == Setting::Scope::kReported) continue;
      if (!setting->serve_only || command == serve) AddSettingFlag(*command, *setting, flags);
    }
  }

  CommandLine line;
  Options& options = line.options;
  CLI::Option* execute = AddText(*sql, "-e,--execute", "SQL", "Run these statements and exit.",
                                 [&](const std::string& text) { options.statements = text; });
  AddText(*sql, "-f,--file", "FILE", "Run this script and exit.", [&](const std::string& path) {
    options.script_file = path;
  })->excludes(execute);
  sql->add_flag_callback(
      "-N,--skip-column-names", [&] { options.skip_header = true; }, "Print no column names.");
  AddText(*sql, "-D,--database", "NAME", "Start in this database, or catalog.database.",
          [&](const std::string& name) { options.database = name; });
  AddLoginFlags(*sql, login_flags);
  AddText(*unit, "--spill-dir", "DIR", "Where temporary files go. Default: $TMPDIR, else /tmp.",
          [&](const std::string& folder) { line.unit_spill_dir = folder; });

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return line;
  } catch (const CLI::ParseError& error) {
    Fail(ErrorKind::kInvalid, "{}. Try --help.", error.what());
  }
  if (settings->parsed()) {
    Print(SettingsPage());
    FlushOutput();
    return line;
  }
  if (unit->parsed()) {
    line.command = CommandLine::Command::kUnit;
    return line;
  }
  if (!serve->parsed() && !sql->parsed()) {
    Fail(ErrorKind::kInvalid, "Name a command: 'freshet serve' or 'freshet sql'. Try --help.");
  }
  line.command = serve->parsed() ? CommandLine::Command::kServe : CommandLine::Command::kSql;
  if (!login_flags.empty()) {
    if (!flags.empty()) RefuseWithLogin(flags.begin()->first, login_flags);
    if (!config_files.empty()) RefuseWithLogin("config", login_flags);
    options.login = ReadLogin(login_flags);
    return line;
  }
  ApplySettings(flags, config_files, options);
  if (options.service.home.data_dir.empty()) {
    Fail(ErrorKind::kInvalid, "--data-dir is required, as a flag or in the config file.{}",
         sql->parsed() ? " For a running server, give --host or --port instead." : "");
  }
  return line;
}

}  // namespace freshet::cli
