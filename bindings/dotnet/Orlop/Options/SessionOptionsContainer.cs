using System.Collections.Concurrent;

namespace Orlop;

/// <summary>Ways to set up options, which one part of a program names and another uses.</summary>
public static class SessionOptionsContainer
{
    private const string DefaultName = "";

    private static readonly ConcurrentDictionary<string, Action<SessionOptions>> Handlers = new();

    /// <summary>Sets the default configuration.</summary>
    public static void Register(Action<SessionOptions> defaultHandler) =>
        Register(DefaultName, defaultHandler);

    /// <summary>Sets a named configuration.</summary>
    public static void Register(string configuration, Action<SessionOptions> handler) =>
        Handlers[configuration] = handler;

    /// <summary>Forgets every configuration.</summary>
    public static void Reset() => Handlers.Clear();

    /// <summary>New options with the named configuration, or else the default.</summary>
    public static SessionOptions Create(
        string? configuration = null, bool useDefaultAsFallback = true) =>
        ApplyConfiguration(new SessionOptions(), configuration, useDefaultAsFallback);

    /// <summary>Gives the options the named configuration, or else the default.</summary>
    public static SessionOptions ApplyConfiguration(
        this SessionOptions options, string? configuration = null, bool useDefaultAsFallback = true)
    {
        string name = string.IsNullOrWhiteSpace(configuration) ? DefaultName : configuration;
        Action<SessionOptions>? handler = Handlers.GetValueOrDefault(name);
        if (handler is null && name != DefaultName && !useDefaultAsFallback)
        {
            throw new KeyNotFoundException($"there is no configuration called '{name}'");
        }
        (handler ?? Handlers.GetValueOrDefault(DefaultName))?.Invoke(options);
        return options;
    }
}
