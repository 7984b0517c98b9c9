/// <summary>Noisy 8 by 8 images with two channels of colour, each in one of five hues.</summary>
internal sealed class Swatches
{
    public const int Hues = 5;
    private const int Side = 8;

    public Swatches(int count, int seed)
    {
        var random = new Random(seed);
        IEnumerable<float> Channel(double level) => Enumerable.Range(0, Side * Side)
            .Select(_ => (float)(level + 2 * random.NextDouble() - 1));

        Labels = [.. Enumerable.Range(0, count).Select(_ => random.NextInt64(Hues))];
        Pixels =
        [
            .. Labels.Select(hue => 2 * Math.PI * hue / Hues)
                .SelectMany(angle => Channel(Math.Cos(angle)).Concat(Channel(Math.Sin(angle)))),
        ];
    }

    public long[] Labels { get; }

    public float[] Pixels { get; }

    public int Count => Labels.Length;

    public long[] Shape => [Count, 2, Side, Side];
}
